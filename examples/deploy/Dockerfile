# From the repository's root: docker build -f examples/deploy/Dockerfile -t glow .
FROM python:3.11-slim

ARG EXTRAS=large,multilingual,otel
RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source/server[$EXTRAS]"

RUN useradd --uid 10001 --home-dir /var/lib/glow --create-home glow && mkdir /srv/glow
USER 10001
# The workspace is read-only, so feedback, runs and models go under /var/lib/glow.
ENV GLOW_HOME=/srv/glow XDG_STATE_HOME=/var/lib/glow/state HF_HOME=/var/lib/glow/models
# This downloads the embedder. A new volume starts as a copy of the folder, so an English library needs no network.
RUN glow doctor
VOLUME /var/lib/glow

EXPOSE 8765
# /readyz answers 200 for an empty workspace too, which here means a wrong mount.
HEALTHCHECK --interval=10s --start-period=5m \
  CMD test -f "$GLOW_HOME/library/HEAD" || { echo "No library in $GLOW_HOME: mount the folder that holds library/."; exit 1; }; \
  python -c "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"
CMD ["glow", "serve", "--host", "0.0.0.0"]
