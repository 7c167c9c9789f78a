# shellcheck shell=bash disable=SC2154
say() { echo "isopleth job ${SLURM_JOB_ID:-}: $*" >&2; }

# The journal's progress, which is what survives. Nothing, if there is no journal.
progress() {
  [[ -e $journal ]] && "$isopleth" info "$journal" --format json 2>/dev/null |
    sed -n 's/^ *"evaluations_done": \([0-9]*\).*/\1/p'
}

# Counted as an attempt starts, since a job that is preempted or loses its node has no last word.
may_start() {
  local ended=drained restarts=0 fruitless=0 before=unknown now
  [[ -s $state ]] && read -r ended restarts fruitless before <"$state"
  now=$(progress)
  [[ $ended == drained ]] || restarts=$((restarts + 1))
  if [[ ${now:-0} == "$before" ]]; then fruitless=$((fruitless + 1)); else fruitless=0; fi
  if ((restarts > max_restarts)); then
    say "giving up after $max_restarts restarts; the journal keeps what was done"
    return 1
  elif ((fruitless >= 2)); then
    say "giving up: two attempts in a row made no progress"
    return 1
  fi
  counts="$restarts $fruitless ${now:-0}"
  echo "unfinished $counts" >"$state"
}

# It starts when this job has ended in any way, and is told the jobs that came before it.
submit_successor() {
  [[ -z $successor ]] || return 0
  successor=$(sbatch --parsable "${options[@]}" --output="$log" \
    --dependency="afterany:$SLURM_JOB_ID" "$script" "${earlier_jobs[@]}" "$SLURM_JOB_ID") || return
  successor=${successor%;*}
  say "submitted a successor, $successor"
  scontrol release "$successor" # In case this script says --hold.
}

# redirect_dependants TO FROM...: jobs that wait for the end of any FROM wait for that of TO instead.
redirect_dependants() {
  local to=$1 from job dependency redirected
  printf -v from '%s|' "${@:2}"
  squeue --noheader --states=PENDING --user="$(id -un)" --format='%A %E' |
    while read -r job dependency; do
      dependency=$(sed -E 's/\([a-z]*\)//g' <<<"$dependency")
      redirected=$(sed -E "s/(afterok|afterany|afternotok):(${from%|})\b/\1:$to/g" <<<"$dependency")
      [[ $job == "$successor" || $redirected == "$dependency" ]] ||
        scontrol update JobId="$job" Dependency="$redirected"
    done
}

# The cube is not done, so this job does not end well, and its dependants go on waiting.
hand_over() {
  submit_successor || exit 1
  redirect_dependants "$successor" "${earlier_jobs[@]}" "$SLURM_JOB_ID"
  exit 75
}

leave() {
  [[ -z $successor ]] || scancel "$successor"
  ((${#earlier_jobs[@]} == 0)) || redirect_dependants "$SLURM_JOB_ID" "${earlier_jobs[@]}"
  rm -f -- "$state"
  exit "$1"
}

# Whether a person ended this job, and not a preemption, a failed node or its time limit.
was_cancelled() {
  local job
  job=$(scontrol show job "$1" 2>/dev/null) &&
    [[ $job =~ JobState=(CANCELLED|COMPLETING) && ! $job =~ PreemptTime=[0-9] &&
      ! $job =~ Reason=(TimeLimit|NodeDown) ]]
}

warned=false terminated=false launcher='' successor=''
trap 'warned=true; [[ -z $launcher ]] || kill -USR1 "$launcher" 2>/dev/null' USR1
trap 'terminated=true' TERM

if ((${#earlier_jobs[@]} > 0)); then
  if was_cancelled "${earlier_jobs[-1]}"; then
    say "job ${earlier_jobs[-1]} was cancelled, so its successor stops too"
    leave 75
  fi
  redirect_dependants "$SLURM_JOB_ID" "${earlier_jobs[@]}"
fi
# A job that Slurm will not requeue has its successor waiting from the start.
$may_requeue || submit_successor || say "has no successor yet, and would not outlast a preemption"

while true; do
  may_start || leave 1
  status=75
  if ! $warned; then
    "${launch[@]}" "$isopleth" "${arguments[@]}" &
    launcher=$!
    # A trapped signal ends a wait early, with the launcher still at work.
    while wait "$launcher"; status=$?; kill -0 "$launcher" 2>/dev/null; do :; done
    ((status <= 128)) || { wait "$launcher"; status=$?; }
    launcher=
  fi

  if ((status == 0)) && [[ -e $cube && ! -e $journal ]]; then
    (on_success)
    leave $?
  elif ((status == 2 || status == 3)); then
    leave "$status" # Bad input, or outside the tolerance: another attempt would say the same.
  elif $terminated; then
    [[ -n $successor ]] || exit 75 # Slurm itself requeues a job that it preempts.
    if was_cancelled "$SLURM_JOB_ID"; then leave 75; else hand_over; fi
  elif $warned || ((status == 75)); then
    echo "drained $counts" >"$state"
    { $may_requeue && scontrol requeue "$SLURM_JOB_ID"; } || hand_over
    say "requeued"
    exit 75
  fi
  say "the run ended with code $status; starting again from the journal"
done
