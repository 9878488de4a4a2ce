# Build from the top of the checkout: docker build -f deploy/Dockerfile .
FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/emotrace
ENV PATH=/opt/emotrace/bin:$PATH
COPY requirements/base.txt /src/requirements/
RUN pip install --no-cache-dir -r /src/requirements/base.txt
COPY . /src
RUN pip install --no-cache-dir --no-deps /src

FROM python:3.11-slim-bookworm
COPY --from=build /opt/emotrace /opt/emotrace
ENV PATH=/opt/emotrace/bin:$PATH HF_HOME=/opt/models EMOTRACE_HOST=0.0.0.0 EMOTRACE_METRICS_PORT=8471
RUN useradd --uid 10001 --create-home emotrace && install -d -o emotrace /opt/models /data
USER 10001
WORKDIR /data
# With the models in the image, a container starts with no network and a read-only root.
ARG EMBEDDER=minilm
ENV EMOTRACE_EMBEDDER=$EMBEDDER
RUN python -c "from emotrace.models.loading import load_embedder; load_embedder('$EMBEDDER')" \
 && python -c "from emotrace.models.tone import ToneEncoder; ToneEncoder()"
EXPOSE 8470 8471
ENTRYPOINT ["emotrace"]
CMD ["serve"]
