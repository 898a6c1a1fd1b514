# Build from the module's folder: docker build -f deploy/Dockerfile .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /monitor ./cmd/monitor && mkdir /data

# The image holds no Postgres: set DATABASE_URL. /data keeps the log's key.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /monitor /monitor
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
ENV MONITOR_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/monitor"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
