// @ts-check

/**
 * Compiles each shader, and logs one line for the test that started the browser.
 * @param {[name: string, code: string][]} shaders
 * @returns {Promise<void>}
 */
// oxlint-disable-next-line no-unused-vars -- The generated list of shaders calls it.
async function compileAll(shaders) {
  try {
    const adapter = await navigator.gpu.requestAdapter();
    if (!adapter) throw new Error("there is no WebGPU adapter");
    const device = await adapter.requestDevice({ requiredFeatures: ["subgroups"] });
    /** @type {string[]} */
    const failures = [];
    for (const [name, code] of shaders) {
      const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
      const error = messages.find((message) => message.type === "error");
      if (error) failures.push(`${name}, line ${error.lineNum}: ${error.message}`);
    }
    const compiled = shaders.length - failures.length;
    console.log(`lanewise: ${compiled} compiled, ${failures.length} failed ${JSON.stringify(failures)}`);
  } catch (error) {
    console.log(`lanewise: ${error}`);
  }
}
