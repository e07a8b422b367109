FROM node:24-slim AS build
WORKDIR /opt/holdgate
COPY package.json package-lock.json ./
# Native code comes prebuilt in the packages, so no install script needs to run.
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/build.mjs scripts/
COPY gateway gateway
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
LABEL org.opencontainers.image.title=holdgate org.opencontainers.image.licenses=Apache-2.0
WORKDIR /opt/holdgate
COPY --from=build /opt/holdgate/node_modules node_modules
COPY --from=build /opt/holdgate/dist dist
COPY package.json holdgate.schema.json LICENSE ./
COPY policies policies
RUN ln -s /opt/holdgate/dist/cli/main.js /usr/local/bin/holdgate \
  && install -d -o 1000 -g 1000 /var/lib/holdgate

# The rule packs, and the file that `holdgate init` writes, read these.
ENV NODE_ENV=production \
  HOLDGATE_LISTEN=0.0.0.0:8080 \
  HOLDGATE_ADMIN_LISTEN=0.0.0.0:8081 \
  HOLDGATE_STORE=/var/lib/holdgate
WORKDIR /etc/holdgate
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 8080 8081
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.HOLDGATE_ADMIN_LISTEN.split(':').pop()}/readyz`).then((answer) => process.exit(answer.ok ? 0 : 1), () => process.exit(1))"]
ENTRYPOINT ["holdgate"]
CMD ["serve"]
