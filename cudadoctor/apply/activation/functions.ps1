# The functions of an activation block, for PowerShell. shells.py explains them.
# Blank lines and whole-line comments are left out of the block.

function global:_cudadoctor_state($name) {
    if (Test-Path "Env:$name") { 'x=' + [Environment]::GetEnvironmentVariable($name) } else { 'x' }
}

function global:_cudadoctor_edit($action, $name, $value) {
    $text = [Environment]::GetEnvironmentVariable($name)
    $separator = [string][IO.Path]::PathSeparator
    if ($text -and $name -eq 'LD_PRELOAD') { $text = $text.Replace(' ', $separator) }
    if ($text -and $name -eq 'LD_LIBRARY_PATH') { $text = $text.Replace(';', $separator) }
    $kept = @(if ($text) { $text -split $separator | Where-Object { $_ -cne $value } })
    if ($action -eq 'prepend') { $kept = @($value) + $kept }
    if ($action -eq 'set') { Set-Item "Env:$name" $value }
    elseif ($action -ne 'unset' -and $kept.Count) { Set-Item "Env:$name" ($kept -join $separator) }
    elseif (Test-Path "Env:$name") { Remove-Item "Env:$name" }
}

function global:_cudadoctor_change($slot, $action, $name, $value) {
    Set-Item "Env:${slot}_OLD" (_cudadoctor_state $name)
    _cudadoctor_edit $action $name $value
    Set-Item "Env:${slot}_NEW" (_cudadoctor_state $name)
}

function global:_cudadoctor_revert($slot, $action, $name, $value) {
    $old = [Environment]::GetEnvironmentVariable("${slot}_OLD")
    $new = [Environment]::GetEnvironmentVariable("${slot}_NEW")
    if (-not $old) { return }
    Remove-Item "Env:${slot}_OLD", "Env:${slot}_NEW"
    $before = $old -replace '^x=?'
    if ($new -ceq (_cudadoctor_state $name)) {
        _cudadoctor_edit $(if ($old -eq 'x') { 'unset' } else { 'set' }) $name $before
    } elseif (($before -split $(if ($name -eq 'LD_PRELOAD') { '[: ]' } elseif ($name -eq 'LD_LIBRARY_PATH') { '[:;]' } else { [IO.Path]::PathSeparator })) -ccontains $value) {
        if ($action -eq 'drop') { _cudadoctor_edit prepend $name $value }
    } elseif ($action -eq 'prepend') { _cudadoctor_edit drop $name $value }
}
