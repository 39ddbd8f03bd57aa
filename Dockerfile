FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
COPY libs/client/package.json libs/client/
RUN npm ci --ignore-scripts
COPY tsconfig.json tsconfig.build.json ./
COPY scripts scripts
COPY apps apps
COPY libs libs
RUN npm run build

# The bundle needs no node_modules. That leaves out the embedded PostgreSQL: set DATABASE_URL.
FROM node:24-slim
ENV NODE_ENV=production HOST=0.0.0.0 PORT=3000
COPY --from=build /app/package.json /app/package.json
COPY --from=build /app/dist/bundle /app/dist/bundle
COPY --from=build /app/dist/apps /app/dist/apps
RUN ln -s /app/dist/bundle/main.js /usr/local/bin/ledgerhook
USER node
WORKDIR /home/node
EXPOSE 3000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/health/ready`).then((reply) => process.exit(reply.ok ? 0 : 1), () => process.exit(1))"]
ENTRYPOINT ["ledgerhook"]
CMD ["serve"]
