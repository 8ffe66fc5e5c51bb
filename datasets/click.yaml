label: Click
task: binary
metric: error
target: target
size: {rows: 1000000, features: 11, inputs: 1027}
credit: The NODE authors' sample of KDD Cup 2012, track 2
licence: See the terms at https://www.kaggle.com/c/kddcup2012-track2
source:
  file: click.csv
  urls:
    - url: https://www.dropbox.com/s/w43ylgrl331svqc/click.csv?dl=1
loader: gambench.data.loaders.csv
options: {index_col: 0}
categorical: [url_hash, ad_id, advertiser_id, query_id, keyword_id, title_id, description_id, user_id]
split: {method: given, test_rows: 100000}
