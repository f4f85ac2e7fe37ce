"""`softgauge thz`: from a spectrometer's files to optical constants and gangue content."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from softgauge.cli.console import fail, progress
from softgauge_connectors.errors import InputError

app = typer.Typer(help="Optical constants and gangue content from terahertz scans.", no_args_is_help=True)


class Model(StrEnum):
    EMT_PINN = "emt-pinn"
    RF = "rf"
    SVR = "svr"
    GPR = "gpr"
    ANN = "ann"
    PLS = "pls"
    MAXWELL_GARNETT = "maxwell-garnett"
    MIXING_LAW = "mixing-law"


_SAMPLES = "Scan files; FILE::MEASUREMENT/DATASET picks a dotTHz trace."
Reference = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="The empty beam's scan, unless each sample's file holds it."),
]
Thickness = Annotated[float | None, typer.Option(help="Unless each sample's file, or its name, states it.")]
Table = Annotated[
    Path, typer.Argument(help="CSV of scan, reference, pellet, thickness_mm and gangue_percent.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="The same seed gives the same result.")]
Density = Annotated[float, typer.Option(min=0.5, max=10, help="In g/cm3, for volume fractions.")]
Binder = Annotated[float, typer.Option(min=0, max=0.99, help="Polyethylene's share of a pellet's mass.")]
Weight = Annotated[float, typer.Option(min=0, max=1000, help="The weight of the EMT-PINN's physics loss.")]
Published = Annotated[
    bool,
    typer.Option("--published", help="Use the paper's own EMT-PINN, and its mass fractions."),
]
_SIMULATED = "The scans are simulated: these figures say nothing about real coal."


@app.command()
def constants(
    out: Annotated[Path, typer.Option(metavar="CSV", help="Gets a row for each usable frequency.")],
    samples: Annotated[list[str] | None, typer.Argument(metavar="SAMPLE...", help=_SAMPLES)] = None,
    table: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Lists samples: scan, thickness_mm, and perhaps reference."),
    ] = None,
    reference: Reference = None,
    thickness_mm: Thickness = None,
    window_ps: Annotated[
        float | None, typer.Option(min=3, max=1000, help="Keep this long after the pulse, and model echoes.")
    ] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Use the paper's formulas, which ignore reflection.")
    ] = False,
) -> None:
    """Work out n, k, alpha and the permittivity of slabs. One that is refused does not stop the rest."""
    from softgauge.thz.refusals import Refusals
    from softgauge.thz.slabs import References, Sample, constants_of, summary
    from softgauge_connectors.spectrometer.results import write_constants
    from softgauge_connectors.spectrometer.table import read_table

    listed = [Sample(source, reference, thickness_mm) for source in samples or []] + [
        Sample(row.scan, row.reference or reference, row.thickness_mm or thickness_mm)
        for row in (read_table(table, labelled=False) if table else [])
    ]
    if not listed:
        raise InputError("name the scans, or a --table of them")
    _spare(out, [str(table or ""), *(name for each in listed for name in (each.scan, each.reference or ""))])
    refusals, references = Refusals(_tell), References()
    results = refusals.spare(lambda batch: constants_of(batch, references, window_ps, published), listed)
    write_constants(out, [(result.name, result.table) for result in results], several=len(listed) > 1)
    print(*map(summary, results), sep="\n")
    _end(refusals.count, len(listed))


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    pellets: Annotated[int, typer.Option(min=1, max=50, help="For each of the 8 contents.")] = 5,
    scans: Annotated[int, typer.Option(min=1, max=25, help="For each pellet.")] = 5,
    seed: Seed = 0,
) -> None:
    """Write simulated scans of the paper's pellets, and their table."""
    from softgauge.thz.experiment import write_experiment

    print(f"Wrote simulated scans, listed in {write_experiment(out, pellets, scans, seed)}")


@app.command()
def evaluate(
    table: Table,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets report.html and scores.json.")],
    coal_density: Density = 1.45,
    gangue_density: Density = 2.5,
    binder_share: Binder = 0.5,
    physics_weight: Weight = 0.1,
    published: Published = False,
    seed: Seed = 0,
) -> None:
    """Cross-validate every model by pellet, and test what the physics adds."""
    from softgauge.thz.experiment import read_experiment
    from softgauge.thz.refusals import Refusals
    from softgauge.thz.report import score_lines, write_thz_report
    from softgauge_models.thz import evaluation
    from softgauge_models.thz.mixing import Physics

    refusals = Refusals(_tell)
    experiment = read_experiment(table, refusals)
    _tell(*experiment.overruled)
    physics = Physics(coal_density, gangue_density, binder_share, physics_weight, published)
    out.mkdir(parents=True, exist_ok=True)
    with progress("Cross-validating") as advance:
        result = evaluation.evaluate(experiment.pellets, physics, seed, advance)
    write_thz_report(out, table.name, experiment, physics, result, refusals.causes)
    print(
        *score_lines(result), *[_SIMULATED] * experiment.simulated, f"Wrote {out / 'report.html'}", sep="\n"
    )
    _end(refusals.count, refusals.count + len(experiment.constants))


@app.command()
def calibrate(
    table: Table,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The calibration, as safetensors.")],
    model: Annotated[Model, typer.Option(help="`thz evaluate` compares them.")] = Model.EMT_PINN,
    coal_density: Density = 1.45,
    gangue_density: Density = 2.5,
    binder_share: Binder = 0.5,
    physics_weight: Weight = 0.1,
    published: Published = False,
    seed: Seed = 0,
) -> None:
    """Fit a model to pellets of known content, and store it."""
    from softgauge.thz.experiment import read_experiment
    from softgauge.thz.measure import save_calibration
    from softgauge.thz.refusals import Refusals
    from softgauge_models.thz import calibrating
    from softgauge_models.thz.mixing import Physics

    _spare(out, [str(table)])
    refusals = Refusals(_tell)
    experiment = read_experiment(table, refusals)
    if refusals.count:
        raise InputError(
            f"{refusals.count} of the scans were refused; mend them, or take them out of {table}"
        )
    _tell(*experiment.overruled)
    physics = Physics(coal_density, gangue_density, binder_share, physics_weight, published)
    made = calibrating.calibrate(
        model.value,
        experiment.pellets,
        physics,
        seed,
        simulated=experiment.simulated,
        references=experiment.references,
    )
    save_calibration(out, made)
    facts = made.facts
    print(
        f"Wrote {out}: {facts.model} on {facts.pellets} pellets of {facts.lowest:g} to {facts.highest:g} %"
        f"\nOn held-out pellets: RMSE {facts.rmse:.2f} %, and a 90 % interval of +/- {facts.half_width:.2f} %"
    )
    if facts.simulated:
        print(_SIMULATED, "No result of this calibration is ever good.")


@app.command()
def predict(
    calibration: Annotated[Path, typer.Argument(help="The file that `thz calibrate` wrote.")],
    samples: Annotated[list[str], typer.Argument(metavar="SAMPLE...", help=_SAMPLES)],
    reference: Reference = None,
    thickness_mm: Thickness = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each scan.")] = False,
    average: Annotated[
        bool, typer.Option("--average", help="The scans are of one pellet: give one result, from their mean.")
    ] = False,
) -> None:
    """Measure the gangue content of each scan. One that is refused does not stop the rest."""
    import json
    from dataclasses import asdict

    from softgauge.thz.measure import Observation, load_calibration, measure, observe
    from softgauge.thz.refusals import Refusals
    from softgauge.thz.slabs import References
    from softgauge_connectors.spectrometer import read_scan

    loaded, references, refusals = load_calibration(calibration), References(), Refusals(_tell)

    def look(source: str) -> tuple[str, Observation]:
        scan = read_scan(source)
        return source, observe(scan, references.of(scan, reference), thickness_mm)

    sources = list(dict.fromkeys(samples)) if average else samples
    seen = refusals.spare(lambda batch: list(map(look, batch)), sources)
    for pellet in [seen] if average else [[each] for each in seen]:
        name, result = pellet[0][0], measure(loaded, [found for _, found in pellet])
        if as_json:
            print(json.dumps({"scan": name, "unit": "%", "quality": result.quality, **asdict(result)}))
        else:
            print(f"{name}{f' and {result.scans - 1} more' * (result.scans > 1)}: {result.in_words()}")
    _end(refusals.count, len(sources))


def _tell(*lines: str) -> None:
    for line in lines:
        print(f"softgauge: {line}", file=sys.stderr)


def _end(refused: int, scans: int) -> None:
    if refused:
        fail(f"{refused} of {scans} scans were refused and left out")


def _spare(out: Path, sources: Iterable[str]) -> None:
    files = (Path(source.partition("::")[0]) for source in sources)
    if out.is_file() and any(file.is_file() and out.samefile(file) for file in files):
        raise InputError(f"{out} is one of the inputs; choose another name for --out")
