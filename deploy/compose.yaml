# A scheduler, two workers and the nightly job on one host, reading ../data:
#   docker compose -f deploy/compose.yaml run --rm --build job
# Runs are published in the volume `distrep_out`. No port is opened to the host.
name: distrep

x-distrep: &distrep
  image: distrep:0.3.0
  pull_policy: never
  init: true
  volumes: # The same paths in every container.
    - ../data:/job/data:ro
    - ../jobs:/job/jobs:ro
    - out:/job/out

services:
  scheduler:
    <<: *distrep
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: dask scheduler --no-dashboard
  worker:
    <<: *distrep
    command: dask worker tcp://scheduler:8786 --nthreads 2 --memory-limit 4GB --no-dashboard
    depends_on: [scheduler]
    restart: on-failure
    deploy: {replicas: 2}
  job:
    <<: *distrep
    command: distrep rank --config jobs/nightly.toml --min-workers 2 --worker-timeout 1m
    environment: {DASK_SCHEDULER_ADDRESS: "tcp://scheduler:8786"}
    depends_on: [worker]
    profiles: [job]
    stop_grace_period: 1m

volumes:
  out:
