# Any base with Debian's tools and Python 3.11 or later, with venv.
ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE} AS build
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
# pip reads these, for a mirror or for a build with no internet.
ARG PIP_INDEX_URL
ARG PIP_NO_INDEX
ARG PIP_FIND_LINKS
ENV PIP_NO_CACHE_DIR=1
RUN python3 -m venv /opt/softgauge
COPY . /source
RUN PYTHON=/opt/softgauge/bin/python sh /source/deploy/wheels.sh /wheels \
 && /opt/softgauge/bin/pip install --no-index --find-links /wheels softgauge \
 && rm -r /wheels
# Numba keys its cache by CPU, so compile for none in particular.
RUN NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/opt/softgauge/kernels \
    /opt/softgauge/bin/python /source/deploy/image/exercise.py /opt/softgauge/bin/softgauge \
 && chmod -R a+rX /opt/softgauge/kernels

FROM ${BASE}
# Python's own images leave out the standard library's bytecode, which a read-only root could never keep.
# The link makes the volume the default state_dir of a config in /etc/softgauge.
RUN python3 -m compileall -q -x '/tests?/' "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')" \
 && useradd --uid 10001 --home-dir /var/lib/softgauge --no-create-home softgauge \
 && install -d -o softgauge -g softgauge -m 700 /var/lib/softgauge \
 && mkdir /etc/softgauge \
 && ln -s /var/lib/softgauge /etc/softgauge/state
COPY --from=build /opt/softgauge /opt/softgauge
COPY --chmod=755 deploy/image/softgauge deploy/image/healthcheck.py /usr/local/bin/
ENV NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/tmp/kernels
USER 10001
WORKDIR /var/lib/softgauge
VOLUME /var/lib/softgauge
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=5m CMD ["healthcheck.py"]
ENTRYPOINT ["softgauge"]
CMD ["serve", "/etc/softgauge/plant.toml"]
