"""Steps that try to clean the audio. A kind is a module with one function, `process`.

`settings` reads the config, `preparation` finds and hashes what each depends on, and
`effects.enhance` calls the kind in a worker and puts its output back in step with the input.
"""
