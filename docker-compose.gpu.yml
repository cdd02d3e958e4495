# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build
services:
  trainer:
    build:
      args:
        TORCH_INDEX: https://download.pytorch.org/whl/cu130
        PACKAGES: gcc libc6-dev
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
