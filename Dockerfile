FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X github.com/weir-stream/weir/internal/cli.release=$VERSION" -o /out/weir ./cmd/weir \
    && mkdir /out/data

# This base has certificates, /tmp and a user, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/weir /usr/bin/weir
COPY --from=build --chown=nonroot:nonroot /out/data /data
WORKDIR /data
VOLUME /data
EXPOSE 7171
ENTRYPOINT ["/usr/bin/weir"]
CMD ["serve", "--root", "/data", "--listen", "0.0.0.0:7171"]
