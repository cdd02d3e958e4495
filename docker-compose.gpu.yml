# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build
services:
  trainer:
    build:
      args:
        TORCH: cu130
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
