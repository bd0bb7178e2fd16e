# The image for `kubefed init --host-cluster-context`: see docs/install.md.
FROM debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates libc6-dev make
# Debian 12's GCC and CMake are too old, so they come from conda-forge, as in docs/install.md.
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
RUN micromamba create --yes --prefix /opt/toolchain --override-channels --channel conda-forge gxx=16 'cmake>=4.4' \
 && ln -s /opt/toolchain/bin/cmake /opt/toolchain/bin/cpack /usr/local/bin/
ENV CXX=/opt/toolchain/bin/g++ CXXFLAGS=--sysroot=/
COPY . /source
RUN make -C /source package

FROM debian:12-slim
COPY --from=build /source/build/packages/*.deb /tmp/
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates /tmp/*.deb \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/*
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["kubefed"]
