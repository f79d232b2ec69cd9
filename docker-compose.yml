# The cluster. `make .env` generates its secrets; docs/operations.md has the rest.

x-environment: &environment
  AIRFLOW__API__INSTANCE_NAME: DLocRL
  AIRFLOW__API__SECRET_KEY: ${API_SECRET_KEY:?run make .env}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run make .env}
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis:6379/0
  AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "False"
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run make .env}
  AIRFLOW__CORE__HOSTNAME_CALLABLE: socket.gethostname
  AIRFLOW__CORE__LOAD_EXAMPLES: "False"
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /airflow/passwords.json
  AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST: '[{"name": "dlocrl", "classpath": "dlocrl.airflow.bundle.DagBundle", "kwargs": {}}]'
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${POSTGRES_PASSWORD:?run make .env}@postgres:5432/airflow
  # How long a dead worker's task waits to be retried.
  AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT: "60"
  AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: "30"
  AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL: "1"
  DLOCRL_WORKSPACE: ${DLOCRL_WORKSPACE:?set it to the absolute path of a workspace}

x-health: &health
  interval: 30s
  timeout: 30s
  retries: 5
  start_period: 60s

x-airflow: &airflow
  build:
    context: .
    args:
      DLOCRL_UID: ${DLOCRL_UID:-50000}
  # Whatever else is in it, such as a schedule or a cloud's credentials, reaches every container.
  env_file: .env
  environment: *environment
  init: true
  restart: unless-stopped
  volumes:
    # The views name their files by absolute path, so the path is the same inside as on the host.
    - ${DLOCRL_WORKSPACE}:${DLOCRL_WORKSPACE}
    # Task logs and downloaded models are shared, so workers need no log server.
    - airflow:/airflow
  depends_on:
    prepare:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *airflow
  healthcheck:
    <<: *health
    test: celery --app airflow.providers.celery.executors.celery_executor.app inspect ping --destination "celery@$$HOSTNAME"

services:
  postgres:
    image: postgres:17.6-bookworm
    user: postgres
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      <<: *health
      interval: 5s
      test: pg_isready --host 127.0.0.1 --username airflow

  redis:
    image: redis:7.4.5-bookworm
    user: redis
    command: ["redis-server", "--requirepass", "${REDIS_PASSWORD:?run make .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make .env}
    restart: unless-stopped
    healthcheck:
      <<: *health
      interval: 5s
      test: redis-cli ping | grep -q PONG

  prepare:
    <<: *airflow
    command: python -m dlocrl.airflow prepare
    environment:
      <<: *environment
      DLOCRL_ADMIN_PASSWORD: ${DLOCRL_ADMIN_PASSWORD:?run make .env}
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  api-server:
    <<: *airflow
    command: python -m dlocrl.airflow api-server
    ports:
      - 127.0.0.1:${DLOCRL_PORT:-8080}:8080
    healthcheck:
      <<: *health
      test: python -c "from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/api/v2/monitor/health')"

  scheduler:
    <<: *airflow
    command: python -m dlocrl.airflow scheduler --skip-serve-logs
    depends_on:
      # A task that starts before the API server answers loses a try.
      api-server:
        condition: service_healthy
    healthcheck:
      <<: *health
      test: python -m dlocrl.airflow jobs check --job-type SchedulerJob --local

  dag-processor:
    <<: *airflow
    command: python -m dlocrl.airflow dag-processor
    healthcheck:
      <<: *health
      test: python -m dlocrl.airflow jobs check --job-type DagProcessorJob --local

  # Training and backfills hold one slot each, so a third is always left for the nightly run.
  worker:
    <<: *worker
    command: python -m dlocrl.airflow celery worker --skip-serve-logs --concurrency 3 --queues ${CPU_WORKER_QUEUES:-default,gpu}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args:
        DEVICE: cuda
        DLOCRL_UID: ${DLOCRL_UID:-50000}
    command: python -m dlocrl.airflow celery worker --skip-serve-logs --concurrency 1 --queues gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

volumes:
  airflow:
  postgres:
