// Checks requests and responses against GitHub's own OpenAPI description.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { LAB_DIRECTORY } from "../../lib/context.ts";

export type Json = any;
export type ApiOperation = { pointer: string; definition: Json };

export class ApiDescription {
  static readonly #instances = new Map<string, ApiDescription>();
  readonly #document: Json;
  readonly #ajv = new Ajv({ strict: false, validateSchema: false, validateFormats: false, logger: false });

  /** `name` is a file of `@octokit/openapi`, such as `api.github.com` or `ghes-3.17`. */
  static load(name: string): ApiDescription {
    if (!this.#instances.has(name)) this.#instances.set(name, new ApiDescription(name));
    return this.#instances.get(name)!;
  }

  constructor(name: string) {
    const source = readFileSync(
      `${LAB_DIRECTORY}/node_modules/@octokit/openapi/generated/${name}.json`,
      "utf8",
    );
    this.#document = JSON.parse(source, (_, value) => {
      // Ajv accepts `nullable` only beside `type`.
      if (value?.nullable !== true || value.type) return value;
      return { anyOf: [{ type: "null" }, { ...value, nullable: undefined }] };
    });
    this.#ajv.addSchema(this.#document, "github");
  }

  findOperation(method: string, template: string): ApiOperation {
    const definition = this.#document.paths[template]?.[method.toLowerCase()];
    assert.ok(definition, `GitHub has no ${method} ${template}`);
    const pathKey = encodeURIComponent(template.replaceAll("/", "~1"));
    return { pointer: `#/paths/${pathKey}/${method.toLowerCase()}`, definition };
  }

  /** A copy of one of the description's examples, as a base for a response. */
  copyExample(name: string): Json {
    return structuredClone(this.#document.components.examples[name].value);
  }

  validateRequest({ pointer, definition }: ApiOperation, query: URLSearchParams, body: Json): void {
    const parameters = (definition.parameters ?? []).map((parameter: Json) => this.#dereference(parameter));
    for (const [name, value] of query) {
      const parameter = parameters.find((candidate: Json) => candidate.name === name);
      assert.ok(parameter, `${pointer} has no parameter ${name}`);
      const typedValue = parameter.schema.type === "integer" ? Number(value) : value;
      assert.ok(this.#ajv.validate(parameter.schema, typedValue), `${name}: ${this.#ajv.errorsText()}`);
    }
    if (!definition.requestBody) return assert.equal(body, undefined);
    this.#validate(`${pointer}/requestBody/content/application~1json/schema`, body);
    assertKnownProperties(definition.requestBody.content["application/json"].schema, body);
  }

  /** Any operation can fail with a status that it does not list, such as that of a rate limit. */
  validateResponse({ pointer, definition }: ApiOperation, status: number, body: Json): void {
    const response = definition.responses[status];
    if (!response) {
      assert.ok(status >= 400, `${pointer} has no response ${status}`);
      return this.#validate("#/components/schemas/basic-error", body);
    }
    if (!this.#dereference(response).content) return assert.equal(body, undefined);
    const responsePointer = response.$ref ?? `${pointer}/responses/${status}`;
    this.#validate(`${responsePointer}/content/application~1json/schema`, body);
  }

  #validate(pointer: string, value: Json): void {
    const validate = this.#ajv.getSchema(`github${pointer}`)!;
    assert.ok(validate(value), `${decodeURIComponent(pointer)}: ${this.#ajv.errorsText(validate.errors)}`);
  }

  #dereference(node: Json): Json {
    if (!node.$ref) return node;
    const keys: string[] = node.$ref.split("/").slice(1);
    return keys.reduce((parent, key) => parent[key], this.#document);
  }
}

/** The schemas allow unknown properties, which would hide a misspelt one. */
function assertKnownProperties(schema: Json, value: Json): void {
  if (Array.isArray(value)) return value.forEach((item) => assertKnownProperties(schema.items, item));
  if (typeof value !== "object") return;
  for (const [name, property] of Object.entries(value)) {
    assert.ok(schema.properties[name], `unknown property ${name}`);
    assertKnownProperties(schema.properties[name], property);
  }
}
