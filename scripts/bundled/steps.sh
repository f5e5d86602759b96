# shellcheck shell=bash
# What the bundle's two commands share: starting its programs, running a step, and the table.
set -uo pipefail
export LC_ALL=C
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

logs=gpu-logs
runs=20
small=()
# Seconds for everything, which leaves some of 9 minutes for unpacking.
budget=520
rows=()
remarks=()
status=0

usage() { sed -n '2,/^# shellcheck/{/^# shellcheck/!s/^# //p}' "$0"; }

refuse() {
    echo "error: $1" >&2
    usage >&2
    exit 2
}

require_count() { [[ $2 =~ ^[1-9][0-9]{0,8}$ ]] || refuse "$1 takes ${3:-a count of 1 or more}, not '$2'"; }

# Takes the options of both commands, and gives others to own_option NAME VALUE.
read_options() {
    local words=()
    while (($# > 0)); do
        if [[ $1 == --*=* ]]; then words+=("${1%%=*}" "${1#*=}"); else words+=("$1"); fi
        shift
    done
    set -- "${words[@]}"
    while (($# > 0)); do
        case $1 in
        -h | --help) usage && exit ;;
        --small) small=(--small) && shift && continue ;;
        --logs) logs=${2:-} ;;
        --runs) require_count "$1" "${2:-}" && runs=$2 ;;
        --seconds) require_count "$1" "${2:-}" && budget=$2 ;;
        *) own_option "$1" "${2:-}" || refuse "'$1' is not an option" ;;
        esac
        [[ -n ${2:-} ]] || refuse "$1 needs a value"
        shift 2
    done
}

# start TABLE LOG... makes the folders, empties those logs, and sets the commands `volute` and `check`.
start() {
    local log loader=() libraries=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} folder
    { mkdir -p -- "$logs" && logs=$(realpath -- "$logs") && [[ -w $logs ]]; } || refuse "cannot write to the folder $logs"
    table=$logs/$1
    rm -f "$table"
    for log in "${@:2}"; do : >"$logs/$log.log"; done
    work=$(mktemp -d) || exit 2
    trap 'rm -rf "$work"' EXIT
    # A step has a process group of its own, which Ctrl-C does not reach.
    trap 'kill $(jobs -p) 2>/dev/null; wait; row "the rest" MISSING interrupted; finish' INT TERM
    # Volute itself looks in a toolkit's folders. PyTorch and CuPy bring a cuFFT too.
    while read -r folder; do
        libraries+=:$folder
    done < <(cd / && python3 -c 'import glob, nvidia
for root in nvidia.__path__: print(*glob.glob(root + "/cu1?/lib") + glob.glob(root + "/cufft/lib"), sep="\n")' 2>/dev/null | grep .)
    if [[ $(LD_LIBRARY_PATH=$libraries ldd "$here/bin/volute" 2>&1) =~ (GLIBC|CXXABI|libstdc)[^$'\n']*not\ found ]]; then
        echo "This machine's C or C++ runtime is too old, so the bundle's own is used."
        loader=("$here/fallback/ld-linux-x86-64.so.2" --library-path "$here/fallback:$libraries:/usr/lib64")
    fi
    # Only for Volute's programs, since the bundle's libraries may not suit the machine's own.
    read -ra wrapper <<<"${VOLUTE_WRAPPER:-}"
    # shellcheck disable=SC2034 # used by the scripts that source this file
    {
        environment=(env "LD_LIBRARY_PATH=$libraries")
        bare_check=("${loader[@]}" "$here/bin/volute-gpu-check" --runs "$runs" "${small[@]}")
        check=("${environment[@]}" "${wrapper[@]}" "${bare_check[@]}")
        volute=("${environment[@]}" "${wrapper[@]}" "${loader[@]}" "$here/bin/volute")
    }
}

# attempt LOG SECONDS COMMAND... runs it in a process of its own, within what is left of the budget. It sets `code`,
# which is 125 if the budget ran out, `output`, and `taken` in seconds.
attempt() {
    local log=$logs/$1.log limit=$(($2 < budget - SECONDS ? $2 : budget - SECONDS)) began file own=$2
    shift 2
    code=125 output="result: no time was left" taken=0.00
    ((limit > 0)) || return 0
    file=$(mktemp -p "$work")
    began=$(date +%s%N)
    timeout --kill-after=3 "$limit" "$@" >"$file" 2>&1 </dev/null &
    { wait $!; } 2>/dev/null
    code=$?
    printf -v taken %.2f "$(($(date +%s%N) - began))e-9"
    output=$(tr -d '\0' <"$file")
    if ((code == 124 || (code == 137 && ${taken%.*} >= limit))); then
        output+=$'\n'"result: it was stopped after $limit s"
        ((limit == own)) || code=125 output+=", when no time was left"
    elif ((code > 128)); then
        output+=$'\n'"result: it ended with signal $((code - 128))"
    fi
    printf '$ %s\n%s\n[exit %s after %s s]\n\n' "${*##*/}" "$output" "$code" "$taken" >>"$log"
}

# The last result of the last attempt, or else its last error or line.
result() {
    local line
    line=$(sed -n 's/^result: //p' <<<"$output" | tail -n 1)
    [[ -n $line ]] || line=$(grep -a -i error <<<"$output" | tail -n 1)
    echo "${line:-${output##*$'\n'}}"
}

# row NAME VERDICT TEXT. The verdict is ok, FAILED, or MISSING for a step that could not run.
row() {
    local line
    printf -v line '%-22s %-8s %s' "$1" "$2" "$3"
    rows+=("$line")
    printf '[%3d s] %s\n' "$SECONDS" "$line"
    [[ $2 != FAILED ]] || status=1
    [[ $2 != MISSING || $status == 1 ]] || status=3
}

# judge NAME makes a row of the last attempt.
judge() {
    case $code in
    0) row "$1" ok "$(result)" ;;
    125) row "$1" MISSING "$(result)" ;;
    *) row "$1" FAILED "$(result)" ;;
    esac
}

# describe_machine LOG. Without a GPU, that is all.
describe_machine() {
    command -v nvidia-smi >/dev/null && attempt "$1" 10 nvidia-smi
    attempt "$1" 40 "${check[@]}" machine
    if ((code == 2)); then
        printf 'error: %s\n%s\n' "$(result)" "$(grep -v '^result: ' <<<"$output")" >&2
        exit 2
    fi
    judge machine
    [[ $(result) != emulator* ]] || remarks=("" "This ran on the emulator, so none of it says anything of a GPU.")
}

# finish [LINE...] prints the table and those lines, keeps them in the folder of logs, and exits.
finish() {
    local verdicts=([0]=PASSED [1]=FAILED [3]="INCOMPLETE: the steps that are MISSING did not run")
    printf '%s\n' "" "${rows[@]}" "$@" "${remarks[@]}" "" "$SECONDS s. The logs are in $logs." "${verdicts[status]}" | tee "$table"
    exit "$status"
}
