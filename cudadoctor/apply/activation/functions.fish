# The functions of an activation block, for fish. shells.py explains them.
# Blank lines and whole-line comments are left out of the block.

function _cudadoctor_state -a name
    if set -q $name
        string collect -N -- "x=$$name"
    else
        echo x
    end
end

function _cudadoctor_edit -a action name value
    set -l kept
    set -l text "$$name"
    test $name = LD_PRELOAD; and set text (string replace -a ' ' : -- $text)
    test $name = LD_LIBRARY_PATH; and set text (string replace -a ';' : -- $text)
    for entry in (test -n "$text"; and string split -- : $text)
        test "$entry" = "$value"; or set -a kept $entry
    end
    test $action = prepend; and set -p kept $value
    if test $action = set
        set -gx $name $value
    else if test $action != unset; and set -q kept[1]
        set -gx $name (string join -- : $kept)
    else
        set -e -g $name
    end
    return 0
end

function _cudadoctor_change -a slot action name value
    set -gx {$slot}_OLD (_cudadoctor_state $name)
    _cudadoctor_edit $action $name $value
    set -gx {$slot}_NEW (_cudadoctor_state $name)
end

function _cudadoctor_revert -a slot action name value
    set -l memory {$slot}_OLD {$slot}_NEW
    set -q $memory[1]; or return 0
    set -l old $$memory[1][1]
    set -l new $$memory[2][1]
    set -e -g $memory
    set -l before
    string match -qr -- '(?s)^x=?(?<before>.*)' $old
    if test "$new" != (_cudadoctor_state $name)
        test $name = LD_PRELOAD; and set before (string replace -a ' ' : -- "$before")
        test $name = LD_LIBRARY_PATH; and set before (string replace -a ';' : -- "$before")
        if contains -- $value (string split -- : "$before")
            test $action = drop; and _cudadoctor_edit prepend $name $value
        else
            test $action = prepend; and _cudadoctor_edit drop $name $value
        end
    else if test $old = x
        set -e -g $name
    else
        set -gx $name "$before"
    end
    return 0
end
