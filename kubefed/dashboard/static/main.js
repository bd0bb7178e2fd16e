import {FIRST_PAGE, ask, current, linkTo, takeKey} from './address.js';
import {askAbout, detail} from './detail.js';
import {element, fill, focus} from './dom.js';
import {clusterTable, objectTable, pager, summary} from './fleet.js';
import {STATES, stateBadge} from './states.js';

const REFRESH_MS = 2000;
const TYPING_MS = 150;
const ROWS = 50;
const COLUMN_PIXELS = 34;
const LABEL_PIXELS = 480;

const page = Object.fromEntries([...document.querySelectorAll('[id]')].map(node => [node.id, node]));
const fields = page.filters.elements;
let frozen = false;
let timer;
let asking = new AbortController();
let opened;
let shownQuestion;

function questionFor(address) {
  const {search, resource, namespace, clusters, problems} = address;
  const whole = text => Math.max(parseInt(text, 10) || 0, 0);
  const columns = Math.min(Math.max(Math.floor((page.table.clientWidth - LABEL_PIXELS) / COLUMN_PIXELS), 4), 100);
  const size = address.view === 'clusters' ? {limit: 0, clusterLimit: ROWS} : {limit: ROWS, clusterLimit: columns};
  return {search, resource, namespace, clusters, problems, ...size,
          offset: whole(address.offset), clusterOffset: whole(address.clusterOffset)};
}

function offer(select, values = [], chosen = '') {
  fill(select, [...new Set(['', ...values, chosen])].map(value => element('option', {value}, value || 'All')));
  if (select.value !== chosen) select.value = chosen;
}

function showControls(address) {
  const view = (name, words) => element('a', {
    href: linkTo({view: name, ...FIRST_PAGE}), 'aria-current': (address.view ?? '') === name && 'page', 'data-focus': words}, words);
  fill(page.views, view('', 'Objects'), view('clusters', 'Clusters'));
  for (const name of ['search', 'clusters']) {
    if (fields[name].value.trim() !== (address[name] ?? '')) fields[name].value = address[name] ?? '';
  }
  fields.problems.checked = Boolean(address.problems);
  page.legend.hidden = address.view === 'clusters';
  page.detail.hidden = !address.object;
}

function showFleet(grid, address, question) {
  offer(fields.resource, grid.resources, address.resource);
  offer(fields.namespace, grid.namespaces, address.namespace);
  fill(page.summary, summary(grid));
  fill(page.table, address.view === 'clusters' ? clusterTable(grid) : objectTable(grid, address));
  if (JSON.stringify(question) !== shownQuestion) page.table.scrollTop = 0;
  shownQuestion = JSON.stringify(question);
  fill(page.pages, pager('Objects', 'offset', question.offset, question.limit, grid.objects),
       pager('Clusters', 'clusterOffset', question.clusterOffset, question.clusterLimit, grid.clusters));
  const lag = grid.ageSeconds > 5 ? `, counts ${grid.ageSeconds} s older` : '';
  page.freshness.textContent = `${frozen ? 'Frozen' : 'Updated'} at ${new Date().toLocaleTimeString()}${lag}`;
  // The page that was shown may have emptied.
  const beyond = (offset, total) => offset > 0 && offset >= total;
  if (beyond(question.offset, grid.objects) || beyond(question.clusterOffset, grid.clusters)) location.replace(linkTo(FIRST_PAGE));
}

function moveFocus(object) {
  if (object === opened) return;
  if (object) page.detail.focus();
  else focus(opened);
  opened = object;
}

function showFailure(message) {
  if (page.failure.textContent !== message) page.failure.textContent = message;
  page.failure.hidden = !message;
  document.body.classList.toggle('stale', Boolean(message));
}

async function refresh() {
  clearTimeout(timer);
  asking.abort();
  const {signal} = asking = new AbortController();
  takeKey();
  const address = current();
  showControls(address);
  const question = questionFor(address);
  try {
    const [grid, about, context] = await Promise.all([
      ask('grid', question, signal),
      address.object && askAbout(address.object, signal),
      page.context.textContent || ask('context', {}, signal)]);
    if (signal.aborted) return;
    page.context.textContent = context;
    document.title = `${context} – kubefed`;
    showFleet(grid, address, question);
    fill(page.detail, about && detail(about, address));
    moveFocus(address.object);
    showFailure('');
  } catch (error) {
    if (signal.aborted) return;
    showFailure(error.message);
  }
  if (!frozen && !document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

function refreshSoon() {
  clearTimeout(timer);
  asking.abort();
  timer = setTimeout(refresh, TYPING_MS);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches('input[type=search], select');
  const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
  if (event.key === '/' && !typing) {
    fields.search.select();
    fields.search.focus();
  } else if (event.key === 'Escape' && !typing && current().object) {
    location.hash = linkTo({object: '', all: ''});
  } else if (step && (page.table.contains(event.target) || event.target === fields.search)) {
    const links = [...page.table.querySelectorAll('tbody th a')];
    const at = links.findIndex(link => link.closest('tr').contains(event.target));
    (at + step < 0 ? fields.search : links[at + step])?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

page.filters.addEventListener('input', ({target}) => {
  const value = target.type === 'checkbox' ? target.checked : target.value.trim();
  history.replaceState(null, '', linkTo({[target.name]: value, ...FIRST_PAGE}));
  refreshSoon();
});
page.filters.addEventListener('submit', event => event.preventDefault());
page.table.addEventListener('click', ({target}) => target.closest('.cell')?.parentNode.querySelector('a').click());
page.freeze.addEventListener('click', () => {
  frozen = !frozen;
  page.freeze.textContent = frozen ? 'Go live' : 'Freeze';
  refresh();
});
document.addEventListener('keydown', onKey);
document.addEventListener('visibilitychange', () => frozen || document.hidden || refresh());
window.addEventListener('hashchange', refresh);
window.addEventListener('resize', refreshSoon);
fill(page.legend, Object.keys(STATES).reverse().map(state => element('li', {}, stateBadge(state))));
refresh();
