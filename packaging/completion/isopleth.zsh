#compdef isopleth
# The program says what may come next. Where it says nothing, zsh offers files.
local line word
local -a whole open
for line in ${(f)"$(${~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"}; do
  word=${line%%$'\t'*}
  line=${word//:/\\:}:${line#*$'\t'}
  if [[ $word == *= ]]; then open+=("$line"); else whole+=("${line%:}"); fi
done
if (($#whole + $#open)); then
  _describe isopleth whole -- open -S ''
else
  compset -P '*='
  _files
fi
