# Untested: no Docker engine was at hand. See docs/install.md.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /cnn ./cmd/cnn

# This base has certificates for the zoo's downloads, a /tmp, and a user who is not root.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /cnn /usr/local/bin/cnn
WORKDIR /home/nonroot
ENTRYPOINT ["/usr/local/bin/cnn"]
CMD ["help"]
