# One image for the job, the scheduler and the workers. From the top of the repository:
#   docker build -f deploy/Dockerfile -t distrep:0.3.0 .
FROM python:3.13-slim

COPY deploy/requirements.txt /opt/distrep/
RUN pip install --no-cache-dir -r /opt/distrep/requirements.txt
COPY pyproject.toml README.md LICENSE deploy/warm.py /opt/distrep/
COPY distrep /opt/distrep/distrep
RUN pip install --no-cache-dir --no-deps /opt/distrep \
    && useradd --uid 10001 --create-home distrep \
    && install -d -o distrep /var/cache/distrep /job /job/out

# Numba keys its cache by processor, so kernels are built for a family and not for the builder's
# own. On Arm, or on x86 from before 2015, pass --build-arg CPU=generic.
ARG CPU=x86-64-v3
ENV NUMBA_CACHE_DIR=/var/cache/distrep NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES=""
USER 10001
WORKDIR /job
# Numba reads only a cache that it could write to, and a platform may choose another user id.
RUN python /opt/distrep/warm.py && chmod -R a+rwX /var/cache/distrep

CMD ["distrep", "--help"]
