# docs/operations.md says how to run the image.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN --mount=type=cache,target=/root/.cache/go-build go build -trimpath -o /out/winnow ./cmd/winnow && mkdir /out/data

# The binary needs only the C library. The certificates are for a metastore that is reached over TLS.
FROM gcr.io/distroless/base-debian12:nonroot
COPY --from=build /out/winnow /usr/local/bin/winnow
COPY --from=build --chown=nonroot:nonroot /out/data /var/lib/winnow
ENV WINNOW_DATA=/var/lib/winnow WINNOW_LISTEN=0.0.0.0:5433 WINNOW_HTTP=0.0.0.0:9433
VOLUME /var/lib/winnow
EXPOSE 5433 9433
ENTRYPOINT ["/usr/local/bin/winnow"]
CMD ["serve"]
