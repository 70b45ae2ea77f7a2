# The image that `evolve --container` builds and runs. Its context is evolve's package, or a checkout that has been built.
# The base must be a Debian or Ubuntu image with Node 20.19 or later.
ARG BASE=docker.io/library/node:22
FROM ${BASE}
USER root

RUN apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    bubblewrap ca-certificates git python3-venv ripgrep tini \
  && rm -rf /var/lib/apt/lists/*

# The npm packages of the agent CLIs, separated by spaces.
ARG AGENTS=""
RUN [ -z "$AGENTS" ] || npm install --global --no-audit --no-fund --cache /tmp/npm $AGENTS \
  && rm -rf /tmp/npm

COPY . /usr/local/lib/evolve
# The container runs under the caller's uid, which the image cannot know. A virtual machine's shared folder may
# also show the repository as another user's, and git would then refuse it.
RUN chmod -R a+rX /usr/local/lib/evolve \
  && git config --system --add safe.directory '*' \
  && install -d -m 1777 /home/evolve /home/evolve/.cache
ENV HOME=/home/evolve EVOLVE_IN_CONTAINER=1
ENTRYPOINT ["tini", "--", "node", "/usr/local/lib/evolve/dist/cli.js"]
