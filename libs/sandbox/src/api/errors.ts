export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    private readonly details: { code?: string; param?: string; type?: string } = {},
  ) {
    super(message);
  }

  get body(): object {
    return { error: { type: 'invalid_request_error', ...this.details, message: this.message } };
  }
}

export function invalidParameter(param: string, message: string, code?: string): ApiError {
  return new ApiError(400, message, { code, param });
}

/** A missing object is a 404 where the path names it, and a 400 where a parameter does. */
export function noSuch(kind: string, id: string, param = 'id'): ApiError {
  return new ApiError(param === 'id' ? 404 : 400, `No such ${kind}: '${id}'`, {
    code: 'resource_missing',
    param,
  });
}
