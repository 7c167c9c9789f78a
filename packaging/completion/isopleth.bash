# shellcheck shell=bash
# The program says what may come next. Where it says nothing, bash offers files.
_isopleth() {
  local line=${COMP_LINE:0:COMP_POINT} words=() word
  # COMP_WORDS would be split at each "=", and a quoted value is one word.
  local next_word='^[[:space:]]*((\\.|"[^"]*"|'\''[^'\'']*'\''|[^[:space:]"'\''\\])+)'
  while [[ $line =~ $next_word ]]; do
    words+=("${BASH_REMATCH[1]}")
    line=${line:${#BASH_REMATCH[0]}}
  done
  [[ -z $line ]] || words+=("${line##*[[:space:]]}")

  # Bash replaces only $2, the end of the last word.
  local kept=${words[${#words[@]} - 1]%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    COMPREPLY+=("${word#"$kept"}")
  done < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
  if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -o default -F _isopleth isopleth
