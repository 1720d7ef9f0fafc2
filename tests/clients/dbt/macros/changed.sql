{% macro only_changed() %}
{% if is_incremental() %} WHERE changed > (SELECT max(changed) FROM {{ this }}) {% endif %}
{% endmacro %}
