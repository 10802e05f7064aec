#!/bin/sh
# Spark and Mallet need Java 17 or later. Install it only where there is none.
set -eu

if .venv/bin/python -c 'import recsys.java; recsys.java.find_java()' 2>/dev/null; then
    exit 0
fi

has() { command -v "$1" >/dev/null; }
if [ "$(id -u)" = 0 ]; then as_root=env; else as_root=sudo; fi
conda=$(command -v micromamba || command -v mamba || command -v conda || true)

echo "Java 17 or later is missing: installing it" >&2
# The system's package comes first: it trusts the system's certificates, which a company proxy needs.
if has apt-get && has "$as_root"; then
    $as_root apt-get update -qq
    $as_root apt-get install -y -qq openjdk-17-jre-headless || $as_root apt-get install -y -qq openjdk-21-jre-headless
elif has dnf && has "$as_root"; then
    $as_root dnf install -y java-21-openjdk-headless
elif has brew; then
    brew install openjdk@17
    ln -sfn "$(brew --prefix openjdk@17)/libexec/openjdk.jdk/Contents/Home" .venv/java
elif [ -n "$conda" ]; then
    "$conda" create --yes --quiet --prefix "$PWD/.venv/conda-java" --override-channels -c conda-forge openjdk=17
    ln -sfn "$PWD/.venv/conda-java/lib/jvm" .venv/java
else
    echo "No known package manager here. Install Java 17 or 21, and put it on PATH or set JAVA_HOME." >&2
    exit 1
fi
