# Any Debian with python3 and its venv module.
ARG BASE=docker.io/library/python:3.11-slim

FROM ${BASE} AS build
# Where torch comes from. For a GPU name one of PyTorch's CUDA indexes, as docker-compose.gpu.yml does.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt
WORKDIR /source
COPY constraints.txt .
RUN python3 -m venv /opt/pannier \
    && /opt/pannier/bin/pip install --no-deps --index-url "${TORCH_INDEX}" torch \
    && /opt/pannier/bin/pip install torch
COPY . .
RUN /opt/pannier/bin/pip install '.[s3]'

FROM ${BASE}
# Further Debian packages. The setting `compiled` needs gcc and libc6-dev on a GPU.
ARG PACKAGES=
RUN if [ -n "${PACKAGES}" ]; then \
        apt-get update && apt-get install --yes --no-install-recommends ${PACKAGES} \
        && rm -rf /var/lib/apt/lists/*; \
    fi
# Compiled loops are cached in this user's home, which is no volume, so they go with the container.
RUN useradd --uid 10001 --create-home pannier \
    && install --directory --owner pannier --group pannier /config /data
COPY --from=build /opt/pannier /opt/pannier
COPY docker/make-secrets.sh /usr/local/bin/make-secrets
ENV PATH=/opt/pannier/bin:$PATH PANNIER_HOME=/data
USER pannier
# Settings are read from the .env file here, unless the environment gives them.
WORKDIR /config
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["pannier"]
CMD ["serve", "--host", "0.0.0.0"]
