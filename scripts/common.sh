# shellcheck shell=bash
# What the scripts share: the package lists, installing and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/volute

# shellcheck disable=SC2034 # used by the scripts that source this file
{
    # All that `pip install` needs.
    core_packages=(
        g++ pkgconf
        libdcmtk-dev libeigen3-dev libfmt-dev libhdf5-dev libhwy-dev libicu-dev libismrmrd-dev liblzf-dev libmatio-dev libnifti2-dev libpng-dev
        libonnx-dev libprotobuf-dev libpugixml-dev libssl-dev libtomlplusplus-dev libzip-dev nlohmann-json3-dev zlib1g-dev
    )
    build_packages=(
        "${core_packages[@]}" cmake ninja-build ccache libboost-context-dev libcli11-dev libfftw3-dev python3-dev python3-venv
        qt6-base-dev libvtk9-dev libgl1-mesa-dri fonts-dejavu-core
        xvfb xauth ffmpeg
    )
    # Other tools, which the tests ask for a second opinion.
    test_packages=(
        bart dcm2niix dcmtk desktop-file-utils dicom3tools ismrmrd-tools libonnx-testdata locales man-db
        munge orthanc slurm-client slurmctld slurmd
    )
    python_packages=(
        nanobind==3.1.0 pytest==9.2.0 numpy==2.4.6 scipy==1.17.1 torch==2.16.0
        deepinv==0.5.0 finufft==2.6.0 h5py==3.16.0 mri-nufft==1.5.1 nibabel==5.5.0 onnx==1.24.0 onnxscript==0.7.2 tqdm==4.70.2
    )
    sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
    lint_packages=(clang-format-19 clang-tidy-19 shellcheck git)
    # The toolkit of the package and the GPU bundle. It has code for the V100 and for Blackwell, and needs driver 525.
    # So does 12.9, but its compiler crashes on cuFINUFFT.
    released_cuda=12.8
}

say() { echo "volute: $*" >&2; }

# Prints those of the named Debian packages that are not installed; none on another system.
missing_packages() {
    local package
    command -v dpkg-query >/dev/null || return 0
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == ?i* ]] || echo "$package"
    done
}

# Installs those of the named Debian packages that are missing, after saying which.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        say "this is not Debian, so nothing is installed; the equivalents of these packages are needed: $*"
        return
    fi
    local missing as_root=()
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} > 0)) || return 0
    say "installing missing Debian packages: ${missing[*]}"
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "there is no sudo; as root, run: apt-get install ${missing[*]}"
            exit 1
        fi
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

build_folder() {
    if [[ $1 == release ]]; then echo "$root/build"; else echo "$root/build-$1"; fi
}

# build PRESET [TARGET...]. Prints to standard error only, and nothing when there is nothing to do.
build() {
    local preset=$1 folder
    shift
    folder=$(build_folder "$preset")
    [[ -f $folder/build.ninja ]] || cmake -S "$root" --preset "$preset" >&2
    if [[ $(ninja -C "$folder" -n "$@") != *"no work to do"* ]]; then
        say "building in $folder"
        ninja -C "$folder" -j "$(nproc)" "$@" >&2
    fi
}

# python_environment NAME PIP_ARGUMENT... makes a virtual environment once, and prints its bin folder.
python_environment() {
    local folder=$cache/$1
    shift
    if [[ ! -f $folder/installed || $(<"$folder/installed") != "$*" ]]; then
        say "installing Python packages into $folder: $*"
        python3 -m venv --clear "$folder" >&2 && "$folder/bin/pip" install --quiet "$@" >&2 || return
        echo "$*" >"$folder/installed"
    fi
    echo "$folder/bin"
}

# Lets the release build make the Python package, with an environment that has all that its tests need. Prints that
# environment's bin folder.
configure_with_python() {
    local python
    python=$(python_environment python --no-compile "${python_packages[@]}") || return
    grep -qsxF "VOLUTE_PYTHON:FILEPATH=$python/python" "$root/build/CMakeCache.txt" ||
        cmake -S "$root" --preset release "-DVOLUTE_PYTHON=$python/python" >&2 || return
    echo "$python"
}

# conda_environment NAME PACKAGE... installs those of conda-forge once, and prints their folder.
conda_environment() {
    local folder=$cache/$1
    if [[ ! -f $folder/installed ]]; then
        if ! command -v micromamba >/dev/null; then
            say "$1 comes from conda-forge, which needs micromamba; install that and try again"
            return 1
        fi
        say "installing $1 into $folder"
        micromamba create --yes --prefix "$folder" --override-channels --channel conda-forge "${@:2}" >&2 || return
        touch "$folder/installed"
    fi
    echo "$folder"
}

# cuda_toolkit VERSION prints the folder of that version's compiler and cuFFT.
cuda_toolkit() {
    conda_environment "cuda-$1" "cuda-version=$1" cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cuobjdump libcufft-dev
}

# configure_with_cuda VERSION [CMAKE_ARGUMENT...] sets up a build with that toolkit, and prints its folder.
configure_with_cuda() {
    local toolkit folder=$root/build-cuda-$1
    toolkit=$(cuda_toolkit "$1") || return
    cmake -S "$root" -B "$folder" -G Ninja -DCMAKE_BUILD_TYPE=Release -DVOLUTE_TESTS=OFF \
        "-DCMAKE_CUDA_COMPILER=$toolkit/bin/nvcc" "${@:2}" >&2 || return
    echo "$folder"
}

# make_bare_root FOLDER [PACKAGES [RELEASE]] makes a least Debian from this machine's mirror, by default of its release.
make_bare_root() {
    local release mirror
    install_packages debootstrap
    mkdir -p "$1"
    chmod 755 "$1"
    # shellcheck disable=SC2016 # the dollars are apt's
    read -r release mirror < <(apt-get indextargets --format '$(CODENAME) $(REPO_URI)' 'Label: Debian' | sort -u)
    debootstrap --variant=minbase ${2:+"--include=$2"} "${3:-$release}" "$1" "$mirror" >&2
    apt-config dump Acquire | grep -i proxy >"$1/etc/apt/apt.conf.d/proxy" || true
    cp /etc/hosts "$1/etc/"
    # pip trusts what this machine trusts, which a mirror may need.
    cp /etc/ssl/certs/ca-certificates.crt "$1/etc/host-certificates.crt"
    printf '[global]\ncert = /etc/host-certificates.crt\n' >"$1/etc/pip.conf"
    # Installing a package must not start its server.
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$1/usr/sbin/policy-rc.d"
}

# in_bare_root FOLDER SCRIPT [SOURCE...] runs the script there, with each source folder read-only under /mnt. The mounts
# end with their namespace.
in_bare_root() {
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare --mount --pid --fork --mount-proc="$1/proc" bash -euc '
        mount --rbind /dev "$1/dev"
        for source in "${@:3}"; do
            mount --bind --read-only --mkdir "$source" "$1/mnt/$(basename "$source")"
        done
        exec chroot "$1" /usr/bin/env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive HOME=/root \
            LANG=C.UTF-8 sh -euc "$2"' bash "$@"
}
