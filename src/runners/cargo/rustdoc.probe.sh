#!/bin/sh
exec "${0%/cargo/rustdoc}/wrapped/launch" cargo/doctests.cjs "$@"
