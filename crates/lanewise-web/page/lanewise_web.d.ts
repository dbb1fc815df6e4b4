// What wasm-bindgen makes of src/lib.rs, so that the page can be checked without building that.
export default function load(): Promise<unknown>;

export class Demo {
  static open(): Promise<Demo>;
  sort(len: number): Promise<number>;
  scan(len: number): Promise<number>;
  classify(side: number): Promise<{ bytes: Uint8Array; milliseconds: number }>;
}
