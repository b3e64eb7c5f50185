# Completion of ctrun for fish.

function __ctrun_complete
    set -l words (commandline --tokenize --cut-at-cursor --current-process)
    set -l word (commandline --cut-at-cursor --current-token)
    set -l lines (command ctrun completion words -- $words[2..] "$word" 2>/dev/null)
    set -l option (string match --regex -- '^--[^=]*=' "$word")
    set -l value (string replace --regex -- '^--[^=]*=' '' "$word")

    switch "$lines[1]"
        case files
            set --append lines (__fish_complete_path "$value")
        case folders
            set --append lines (__fish_complete_directories "$value")
    end
    string join \n -- "$option"$lines[2..]
end

complete --command ctrun --no-files --arguments '(__ctrun_complete)'
