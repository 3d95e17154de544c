# shellcheck shell=bash
# For the scripts that run tests. They work from the repository's root.

# Nothing may look for a real account.
export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_REGION=us-east-1
export AWS_EC2_METADATA_DISABLED=true
unset AWS_PROFILE AWS_SESSION_TOKEN
# A test that calls one of Google's services names its own stand-in in place of these.
export {FIRESTORE,SECRET_MANAGER,STORAGE}_EMULATOR_HOST=127.0.0.1:0
unset FIRESTORE_ACCESS_TOKEN GOOGLE_APPLICATION_CREDENTIALS GOOGLE_OAUTH_ACCESS_TOKEN

# Python compiles the few modules that it uses and keeps them, which is quicker than pip compiling all.
unset PYTHONDONTWRITEBYTECODE

# Installs a requirements file into .tools/NAME, unless it is there already, and puts it on the path.
use_python_tools() {
    local folder=$PWD/.tools/$1 requirements=$2
    if ! cmp --silent "$requirements" "$folder/requirements.txt"; then
        python3 -m venv --clear "$folder"
        "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile \
            --requirement "$requirements"
        cp "$requirements" "$folder/requirements.txt"
    fi
    PATH=$folder/bin:$PATH
}
