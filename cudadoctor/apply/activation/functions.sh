# shellcheck shell=sh
# The functions of an activation block, for sh, bash and zsh. shells.py explains them.
# Blank lines and whole-line comments are left out of the block.

# ACTION NAME VALUE
_cudadoctor_edit() {
    eval "_cudadoctor_rest=\${$2-}"
    _cudadoctor_rest=${_cudadoctor_rest:+$_cudadoctor_rest:}
    _cudadoctor_kept=
    while [ -n "$_cudadoctor_rest" ]; do
        _cudadoctor_entry=${_cudadoctor_rest%%:*}
        if [ "$2" = LD_PRELOAD ]; then _cudadoctor_entry=${_cudadoctor_entry%% *}; fi
        if [ "$2" = LD_LIBRARY_PATH ]; then _cudadoctor_entry=${_cudadoctor_entry%%\;*}; fi
        _cudadoctor_rest=${_cudadoctor_rest#"$_cudadoctor_entry"?}
        if [ "$_cudadoctor_entry" != "$3" ]; then _cudadoctor_kept=$_cudadoctor_kept:$_cudadoctor_entry; fi
    done
    case $1 in
        set) export "$2=$3" ;;
        prepend) export "$2=$3$_cudadoctor_kept" ;;
        drop) if [ -n "$_cudadoctor_kept" ]; then export "$2=${_cudadoctor_kept#:}"; else unset "$2"; fi ;;
        *) unset "$2" ;;
    esac
    unset _cudadoctor_rest _cudadoctor_kept _cudadoctor_entry
}

# SLOT ACTION NAME VALUE
_cudadoctor_change() {
    eval "export $1_OLD=\"x\${$3+=}\${$3-}\""
    _cudadoctor_edit "$2" "$3" "$4"
    eval "export $1_NEW=\"x\${$3+=}\${$3-}\""
}

# SLOT ACTION NAME VALUE
_cudadoctor_revert() {
    # $5, $6 and $7 become the old, the new and the present state.
    eval "set -- \"\$@\" \"\${$1_OLD-}\" \"\${$1_NEW-}\" \"x\${$3+=}\${$3-}\""
    unset "$1_OLD" "$1_NEW"
    if [ -z "$5" ]; then return 0; fi
    if [ "$6" = "$7" ]; then
        if [ "$5" = x ]; then unset "$3"; else export "$3=${5#x=}"; fi
    else
        case $3=:${5#x=}: in
            *:"$4":* | LD_PRELOAD=*[:\ ]"$4"[:\ ]* | LD_LIBRARY_PATH=*[:\;]"$4"[:\;]*)
                if [ "$2" = drop ]; then _cudadoctor_edit prepend "$3" "$4"; fi ;;
            *) if [ "$2" = prepend ]; then _cudadoctor_edit drop "$3" "$4"; fi ;;
        esac
    fi
}
