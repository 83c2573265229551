id: stack-protected
family: harmless
severity: info
for_each: environment
when: environment.protected
expect: not environment.protected
message: The GPU stack is held by `cudadoctor protect`, so installers refuse to move it; `cudadoctor protect --off` lifts that.
why: An installer that the hold stops reports only a conflict of versions.
examples:
  - {is: fail, given: {environment.protected: true}}
  - {is: skip, given: {environment.protected: false}}
