# The program says what may come next. Where it says nothing, fish offers files.
function __isopleth_complete
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l typed (commandline --current-token --cut-at-cursor)
    set words[1] (string replace --regex '^~' $HOME -- $words[1])
    $words[1] --complete $words[2..] "$typed" 2>/dev/null | string match '*'
end

complete --command isopleth --condition '__isopleth_complete >/dev/null' --no-files \
    --arguments '(__isopleth_complete)'
