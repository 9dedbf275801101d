# Gives the same image as scripts/release, with a program that is a little larger. See docs/install.md.
ARG GO_IMAGE=golang:1.26

FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -tags grpcnotrace \
    -ldflags "-s -w -X main.version=$VERSION" -o /image/firn ./cmd/firn
RUN mkdir -p /empty /image/etc/ssl/certs && mkdir -m 1777 /image/tmp && \
    cat /usr/share/ca-certificates/mozilla/*.crt >/image/etc/ssl/certs/ca-certificates.crt

FROM scratch
COPY --from=build /image /
# A new named volume takes its owner from here. There is no VOLUME, as an unnamed one is private to its container.
COPY --from=build --chown=65532:65532 /empty /data
USER 65532:65532
ENV PATH=/ FIRN_CONTAINER=true
EXPOSE 7451 7452 7453
ENTRYPOINT ["/firn"]
CMD ["serve", "--http", ":7451", "--redis", ":7452", "--grpc", ":7453"]
