# From the repository's root: docker build -f examples/shortener/Dockerfile -t shortener .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /shortener ./examples/shortener && mkdir /data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /shortener /shortener
COPY --from=build --chown=65532:65532 /data /data
ENV ONELOOP_ADDR=:8080 SQLITE_PATH=/data/shortener.db
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/shortener"]
