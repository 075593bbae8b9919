# From the top of the checkout: docker build -f hosts/relay/deploy/Dockerfile -t floodmark .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN make dist/floodmark && strip dist/floodmark

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/dist/floodmark /usr/local/bin/
USER 65532:65532
EXPOSE 9464
ENTRYPOINT ["floodmark"]
CMD ["relay", "--help"]
