#!/bin/sh
# Install a program that is not on PATH: with apt, Homebrew or conda-forge, whichever is at hand.
set -eu

case "$1" in
  redis) programs="redis-server valkey-server" apt="redis-server" brew="redis" conda="redis-server" ;;
  valkey) programs="valkey-server" apt="" brew="valkey" conda="valkey-server" ;;
  browser) programs="chromium chromium-browser google-chrome" apt="chromium" brew="chromium" conda="" ;;
  java) programs="java" apt="default-jre-headless" brew="openjdk" conda="openjdk" ;;
  maven) programs="mvn" apt="maven" brew="maven" conda="maven" ;;
  node) programs="npm" apt="npm" brew="node" conda="nodejs" ;;
  prometheus) programs="promtool" apt="prometheus" brew="prometheus" conda="prometheus" ;;
  alertmanager) programs="alertmanager prometheus-alertmanager" apt="prometheus-alertmanager" brew="" conda="alertmanager" ;;
  compose) programs="docker-compose" apt="" brew="docker-compose" conda="docker-compose" ;;
  *) echo "usage: $0 redis|valkey|browser|java|maven|node|prometheus|alertmanager|compose" >&2; exit 2 ;;
esac

has() { command -v "$1" >/dev/null 2>&1; }

for program in $programs; do
  if has "$program"; then exit 0; fi
done

echo "Installing $1..." >&2
sudo=""
if [ "$(id -u)" -ne 0 ]; then sudo="sudo"; fi
if [ -n "$apt" ] && has apt-get && { [ -z "$sudo" ] || has sudo; }; then
  $sudo apt-get update -qq &&
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$apt" &&
    exit 0
fi
if has brew; then brew install "$brew" && exit 0; fi
for installer in micromamba mamba conda; do
  if [ -n "$conda" ] && has "$installer"; then
    # `create` refuses a folder that holds anything else, so the environment is marked as one here.
    mkdir -p .tools/conda-meta && touch .tools/conda-meta/history
    "$installer" install -y -q -p "$PWD/.tools" --override-channels -c conda-forge "$conda" && exit 0
  fi
done
echo "Could not install $1. Put one of these on PATH and run make again: $programs" >&2
exit 1
