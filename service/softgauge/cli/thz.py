"""`softgauge thz`: from a spectrometer's files to optical constants and gangue content."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from softgauge.cli.console import progress
from softgauge_connectors.errors import InputError
from softgauge_models.errors import DataError

app = typer.Typer(help="Optical constants and gangue content from terahertz scans.", no_args_is_help=True)


class Model(StrEnum):
    EMT_PINN = "emt-pinn"
    RF = "rf"
    SVR = "svr"
    GPR = "gpr"
    ANN = "ann"
    PLS = "pls"
    MAXWELL_GARNETT = "maxwell-garnett"


Samples = Annotated[
    list[str],
    typer.Argument(metavar="SAMPLE...", help="Scan files; FILE::MEASUREMENT/DATASET picks a dotTHz trace."),
]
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
    typer.Option("--published", help="Use mass fractions and an unscaled physics loss, as the paper does."),
]
_SIMULATED = "The scans are simulated: these figures say nothing about real coal."


@app.command()
def constants(
    samples: Samples,
    out: Annotated[Path, typer.Option(metavar="CSV", help="Gets a row for each usable frequency.")],
    reference: Reference = None,
    thickness_mm: Thickness = None,
    window_ps: Annotated[
        float | None, typer.Option(min=3, max=1000, help="Keep this long after the pulse, and model echoes.")
    ] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Use the paper's formulas, which ignore reflection.")
    ] = False,
) -> None:
    """Work out n, k, alpha and the permittivity of a slab."""
    from softgauge.thz.slabs import References, slab_of
    from softgauge_connectors.spectrometer import read_scan
    from softgauge_connectors.spectrometer.results import write_constants
    from softgauge_models.thz.constants import optical_constants
    from softgauge_models.thz.echo import check_foam

    _spare(out, [*samples, reference or ""])
    references = References()
    slabs = [slab_of(scan, references.of(scan, reference), thickness_mm) for scan in map(read_scan, samples)]
    results = optical_constants(slabs, window_ps=window_ps, published=published)
    for slab, result in zip(slabs, results, strict=True):
        check_foam(slab, result)
    write_constants(out, [(result.name, result.table) for result in results])
    for result in results:
        low, high = result.frequency[[0, -1]]
        print(
            f"{result.name}: {result.pair.thickness_mm:g} mm, n {result.index_of_delay:.4f}, "
            f"usable from {low:.2f} to {high:.2f} THz, window {result.pair.tail:.1f} ps"
        )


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
    """Cross-validate every model by pellet, and test what the physics loss adds."""
    from softgauge.thz.experiment import read_experiment
    from softgauge.thz.report import score_lines, write_thz_report
    from softgauge_models.thz import evaluation
    from softgauge_models.thz.mixing import Physics

    experiment = read_experiment(table)
    physics = Physics(coal_density, gangue_density, binder_share, physics_weight, published)
    out.mkdir(parents=True, exist_ok=True)
    with progress("Cross-validating") as advance:
        result = evaluation.evaluate(experiment.pellets, physics, seed, advance)
    write_thz_report(out, table.name, experiment, physics, result)
    print(
        *score_lines(result), *[_SIMULATED] * experiment.simulated, f"Wrote {out / 'report.html'}", sep="\n"
    )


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
    from softgauge_models.thz import calibrating
    from softgauge_models.thz.mixing import Physics

    _spare(out, [str(table)])
    experiment = read_experiment(table)
    physics = Physics(coal_density, gangue_density, binder_share, physics_weight, published)
    made = calibrating.calibrate(
        model.value, experiment.pellets, physics, seed, simulated=experiment.simulated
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
    samples: Samples,
    reference: Reference = None,
    thickness_mm: Thickness = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each scan.")] = False,
) -> None:
    """Measure the gangue content of each scan. One that is refused does not stop the rest."""
    import json
    from dataclasses import asdict

    from softgauge.reasons import in_words
    from softgauge.thz.measure import load_calibration, measure
    from softgauge.thz.slabs import References
    from softgauge_connectors.spectrometer import read_scan

    loaded, references, refused = load_calibration(calibration), References(), False
    for source in samples:
        try:
            scan = read_scan(source)
            result = measure(loaded, scan, references.of(scan, reference), thickness_mm)
        except (InputError, DataError, OSError) as error:
            print(f"softgauge: {error}", file=sys.stderr)
            refused = True
            continue
        if as_json:
            print(json.dumps({"scan": source, "unit": "%", "quality": result.quality, **asdict(result)}))
        else:
            figures = f"{result.value:.1f} % gangue (90 % interval {result.lower:.1f} to {result.upper:.1f})"
            thickness = result.echo_thickness_mm or result.thickness_mm
            figures += f" at {thickness:g} mm {'by its echo' if result.echo_thickness_mm else 'as stated'}"
            print(f"{source}: {figures}, {result.quality}", *map(in_words, result.reasons), sep=". ")
    raise typer.Exit(int(refused))


def _spare(out: Path, sources: Iterable[str]) -> None:
    if out.is_file() and any(out.samefile(source.partition("::")[0] or ".") for source in sources):
        raise InputError(f"{out} is one of the inputs; choose another name for --out")
