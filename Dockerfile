FROM python:3.12-slim AS build
RUN python -m venv /opt/tokenbook
COPY . /source
RUN /opt/tokenbook/bin/pip install --no-cache-dir "/source[clickhouse]"

FROM python:3.12-slim
RUN useradd --system --uid 10001 tokenbook && install --directory --owner tokenbook --mode 700 /data
COPY --from=build /opt/tokenbook /opt/tokenbook
ENV PATH=/opt/tokenbook/bin:$PATH TOKENBOOK_DATA_DIR=/data PYTHONUNBUFFERED=1
USER tokenbook
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["tokenbook"]
CMD ["serve", "--host", "0.0.0.0"]
