// A company network: a proxy, and a certificate authority that only the system's store knows.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer as createProxy } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { test } from "node:test";
import { TestContext } from "../lib/context.ts";
import { formatChatStream, reviewByMarker } from "../lib/server.ts";

test("a review uses the proxy, and trusts only the system's certificates", async () => {
  using context = await TestContext.withRepository();
  const createCertificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
  await context.runSuccessfully(`cd .. && ${createCertificate} -subj /CN=ca -keyout ca.key -out ca.pem &&
    ${createCertificate} -subj /CN=reviewer -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem \\
      -addext subjectAltName=DNS:reviewer.invalid -addext basicConstraints=CA:FALSE`);
  const stream = formatChatStream([{ content: JSON.stringify(reviewByMarker("")) }]);
  const tlsOptions = { key: context.readFile("../key.pem"), cert: context.readFile("../cert.pem") };
  await using server = createServer(tlsOptions, (request, response) => {
    request.resume().on("end", () => response.end(stream));
  });
  await using proxy = createProxy().on("connect", (_request, clientSocket) => {
    const serverSocket = connect(server.address().port, "127.0.0.1");
    // The client resets the connection when it rejects the certificate.
    clientSocket.on("error", () => serverSocket.destroy());
    serverSocket.on("error", () => clientSocket.destroy());
    clientSocket.write("HTTP/1.1 200 OK\r\n\r\n");
    clientSocket.pipe(serverSocket).pipe(clientSocket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  context.env.HTTPS_PROXY = `http://127.0.0.1:${proxy.address().port}`;
  await context.runSuccessfully(
    "cct provider add internal --base-url https://reviewer.invalid/v1 --model m && echo two >>a.py",
  );
  const untrustedOutput = await context.runShell("cct review");
  assert.equal(untrustedOutput.code, 3);
  assert.match(untrustedOutput.stdout, /certificate/);
  assert.match(
    await context.runSuccessfully("cct review", { SSL_CERT_FILE: `${context.root}/ca.pem` }),
    /^PASS/,
  );
});
