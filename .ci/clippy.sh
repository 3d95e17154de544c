# shellcheck shell=bash
# Has Clippy compile the workspace's own crates, so that the build for the tests is also the lint.
# `cargo clippy` would first check every dependency, and the tests would then build them again.
export RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings
