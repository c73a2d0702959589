# Shared by the scripts in this folder.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/cranepipe

fail() {
    echo "error: $*" >&2
    exit 1
}

# Where cargo builds, which CARGO_TARGET_DIR or its configuration may change.
target_folder() {
    (cd "$root" && cargo metadata --no-deps --format-version 1) | sed -E 's/.*"target_directory":"([^"]*)".*/\1/'
}

# manifest LIBRARY: the driver's manifest, with this path in it.
manifest() {
    sed -E "s|(\"library_path\": *)\"[^\"]*\"|\1\"$1\"|" "$root/vk_icd.json"
}

# Installs those of the named Debian packages that are missing.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "note: this is not Debian; expecting the equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_conda NAME PACKAGE...: makes the conda-forge environment $cache/NAME.
need_conda() {
    local prefix=$cache/$1 conda
    shift
    [[ -d $prefix/conda-meta ]] && return
    conda=$(command -v micromamba mamba conda | head -n 1) || true
    [[ $conda ]] || fail "$* comes from conda-forge: install micromamba, mamba or conda first"
    "$conda" create --quiet --yes --prefix "$prefix" --channel conda-forge "$@"
}
