# From the repository's root: docker build -f infra/container/Dockerfile -t hark .
FROM python:3.13-slim

WORKDIR /opt/hark/source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY hark hark
COPY frontend frontend
COPY workflows workflows
RUN python -m venv /opt/hark/venv \
    && /opt/hark/venv/bin/pip install --no-cache-dir --constraint constraints.txt .

ENV PATH=/opt/hark/venv/bin:$PATH \
    HOME=/opt/hark/home \
    HARK_HOME=/opt/hark/home \
    XDG_CACHE_HOME=/opt/hark/cache
WORKDIR /opt/hark/home
# The embedding model goes into the image, so that a running server needs no way to the internet.
RUN python -c "from hark.hosted.models.embedders import open_embedder as e; e('local', {}.get).prepare(print)" \
    && chown -R 65534:65534 /opt/hark/home /opt/hark/cache

USER 65534:65534
EXPOSE 8765
HEALTHCHECK --interval=10s --timeout=6s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/ready'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["hark", "serve", "--host", "0.0.0.0", "--port", "8765"]
