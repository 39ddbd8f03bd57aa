import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /.*node_modules\/(@[^/]+\/)?[^/]+/;
const NOTICE_FILE = /^(licen[cs]e|notice|copying|copyright)/i;

function noticeOf(folder) {
  const read = (name) => readFileSync(join(folder, name), 'utf8').trim();
  const { name, version, license, author } = JSON.parse(read('package.json'));
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && NOTICE_FILE.test(entry.name))
    .map((entry) => read(entry.name));
  // A few packages have no such file, and keep their license at the end of their README.
  const readme = readdirSync(folder).find((entry) => /^readme/i.test(entry));
  const inReadme = readme && /^(#+ *)?licen[cs]e\b[^]*/im.exec(read(readme))?.[0];
  const byline = author ? `, by ${author.name ?? author}` : '';
  const text = texts.join('\n\n') || inReadme || '';
  return `==== ${name}@${version} (${license})${byline}\n\n${text}\n`;
}

/** The name, version and license of each package that one of `files` belongs to. */
export function licenseNotices(files) {
  const folders = files.flatMap((file) => PACKAGE_FOLDER.exec(file)?.[0] ?? []);
  const notices = new Set([...new Set(folders)].map(noticeOf));
  return [...notices].sort((a, b) => a.localeCompare(b)).join('\n');
}
