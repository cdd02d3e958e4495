FROM python:3.11-slim AS build
# "cpu", or one of PyTorch's CUDA builds, such as "cu130".
ARG TORCH=cpu
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/pannier \
    && /opt/pannier/bin/pip install --no-deps --index-url "https://download.pytorch.org/whl/${TORCH}" torch \
    && /opt/pannier/bin/pip install torch
COPY . .
RUN /opt/pannier/bin/pip install .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home pannier \
    && install --directory --owner pannier --group pannier /config /data
COPY --from=build /opt/pannier /opt/pannier
COPY docker/make-secrets.sh /usr/local/bin/make-secrets
ENV PATH=/opt/pannier/bin:$PATH PANNIER_HOME=/data NUMBA_CACHE_DIR=/data/compiled
USER pannier
# Settings are read from the .env file here, unless the environment gives them.
WORKDIR /config
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["pannier"]
CMD ["serve", "--host", "0.0.0.0"]
