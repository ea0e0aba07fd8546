# From the root of the clone: docker build -f cluster/Dockerfile -t raydib .
# PyTorch's wheel brings CUDA's libraries, so one image serves nodes with and without GPUs.
FROM python:3.11-slim

RUN --mount=source=.,target=/src \
    pip install --no-cache-dir "/src[cluster]" ray==2.61.0 \
    && useradd --create-home --uid 1000 raydib

ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
USER 1000
WORKDIR /home/raydib
CMD ["raydib", "--help"]
