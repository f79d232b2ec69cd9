FROM python:3.11.13-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1

# On Linux, pip's torch carries its own CUDA libraries, so this one image serves CPU and GPU workers.
COPY requirements.lock /tmp/requirements.lock
RUN pip install --requirement /tmp/requirements.lock
COPY . /tmp/source
RUN pip install --no-deps --no-build-isolation /tmp/source && rm -r /tmp/source

# The workspace is a folder of the host's, so the containers run as the user who owns it.
ARG DLOCRL_UID=50000
RUN useradd --no-log-init --uid "$DLOCRL_UID" --create-home --home-dir /airflow dlocrl
USER dlocrl
ENV AIRFLOW_HOME=/airflow
WORKDIR /airflow
CMD ["dlocrl", "--help"]
