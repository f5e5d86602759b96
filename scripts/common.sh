# shellcheck shell=bash
# What the scripts share: the package lists, installing and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/volute

# shellcheck disable=SC2034 # used by the scripts that source this file
{
    build_packages=(
        g++ cmake ninja-build pkgconf ccache
        libboost-context-dev libcli11-dev libdcmtk-dev libeigen3-dev libfftw3-dev libfmt-dev libhdf5-dev libhwy-dev libicu-dev libismrmrd-dev liblzf-dev libmatio-dev libnifti2-dev libpng-dev
        libonnx-dev libprotobuf-dev libpugixml-dev libssl-dev libtomlplusplus-dev libzip-dev nlohmann-json3-dev zlib1g-dev
        qt6-base-dev libvtk9-dev libgl1-mesa-dri fonts-dejavu-core
        xvfb xauth
    )
    # Other tools, which the tests ask for a second opinion.
    test_packages=(
        bart dcm2niix dcmtk desktop-file-utils dicom3tools ismrmrd-tools libonnx-testdata locales man-db
        munge orthanc slurm-client slurmctld slurmd
    )
    sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
    lint_packages=(clang-format-19 clang-tidy-19 shellcheck git python3-venv)
    # The toolkit of the package and the GPU bundle. It has code for the V100 and for Blackwell, and needs driver 525.
    # So does 12.9, but its compiler crashes on cuFINUFFT.
    released_cuda=12.8
}

say() { echo "volute: $*" >&2; }

# Installs those of the named Debian packages that are missing, after saying which.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        say "this is not Debian, so nothing is installed; the equivalents of these packages are needed: $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == ?i* ]] || missing+=("$package")
    done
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

# cuda_toolkit VERSION installs that version of conda-forge's CUDA compiler and cuFFT once, and prints its folder.
cuda_toolkit() {
    local folder=$cache/cuda-$1
    if [[ ! -f $folder/installed ]]; then
        if ! command -v micromamba >/dev/null; then
            say "CUDA $1 comes from conda-forge, which needs micromamba; install that and try again"
            return 1
        fi
        say "installing CUDA $1 into $folder"
        micromamba create --yes --prefix "$folder" --override-channels --channel conda-forge "cuda-version=$1" \
            cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cuobjdump libcufft-dev >&2 || return
        touch "$folder/installed"
    fi
    echo "$folder"
}

# configure_with_cuda VERSION [CMAKE_ARGUMENT...] sets up a build with that toolkit, and prints its folder.
configure_with_cuda() {
    local toolkit folder=$root/build-cuda-$1
    toolkit=$(cuda_toolkit "$1") || return
    cmake -S "$root" -B "$folder" -G Ninja -DCMAKE_BUILD_TYPE=Release -DVOLUTE_TESTS=OFF \
        "-DCMAKE_CUDA_COMPILER=$toolkit/bin/nvcc" "${@:2}" >&2 || return
    echo "$folder"
}
