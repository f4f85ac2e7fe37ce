#!/bin/sh
# Build the image with no engine and no registry, and get forecasts from it as its own user.
# Needs root, debootstrap, buildah with netavark, and a PYTHON of Debian 12's version, 3.11.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d /var/tmp/softgauge-image.XXXXXX)
trap 'rm -rf --one-file-system "$work"' EXIT

# buildah's default limits may be above what this process is allowed.
printf '[containers]\ndefault_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]\n' > "$work/containers.conf"
echo '{"default": [{"type": "insecureAcceptAnything"}]}' > "$work/policy.json"  # for our own local images
export CONTAINERS_CONF="$work/containers.conf" BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
buildah() { command buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"; }
policy=--signature-policy="$work/policy.json"

base=$(buildah from "$policy" scratch)
PIP_QUIET=1 sh "$root/deploy/wheels.sh" "$work/wheels"
"${PYTHON:-python3}" -m pip download --quiet --dest "$work/wheels" hatchling

debootstrap --variant=minbase --include=python3,python3-venv bookworm "$work/debian" > "$work/debootstrap.log"
buildah add --quiet "$base" "$work/debian" /
buildah commit "$policy" --quiet --rm "$base" localhost/base

buildah build "$policy" --pull=never --tag localhost/softgauge --volume "$work/wheels:/offline:ro" \
    --build-arg BASE=localhost/base --build-arg TORCH_INDEX= \
    --build-arg PIP_NO_INDEX=1 --build-arg PIP_FIND_LINKS=/offline "$root"

container=$(buildah from "$policy" --pull=never localhost/softgauge)
buildah run --volume "$root/deploy/image:/check:ro" "$container" sh -euc '
    [ "$(id -u)" != 0 ]
    touch /tmp/started
    python3 /check/exercise.py softgauge healthcheck.py
    echo "Nothing was compiled:"
    diff -r /opt/softgauge/kernels "$NUMBA_CACHE_DIR"
    echo "Nothing was written outside /tmp and the volume:"
    ! find / -xdev -type f -newer /tmp/started ! -path "/tmp/*" ! -path "/var/lib/softgauge/*" 2> /dev/null | grep .
'
echo "The image works."
